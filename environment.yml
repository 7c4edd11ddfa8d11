name: vmperf
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - jupyterlab>=4
  - ipywidgets>=8.1
  - pandas>=3
  - scipy>=1.13
  - matplotlib>=3.9
  - papermill>=2.6
  - nbval>=0.11
  - openpyxl>=3.1
  - pip
  - pip:
      - -e .[test]
