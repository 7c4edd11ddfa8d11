"""A study with labels that need escaping, and notebooks that use every kind of output."""

from tests.report import builders

LABELS = [
    "<script>alert(1)</script>",
    "=1+1",
    "a|b",
    "{{x}}",
    "$x$",
    "../up",
    "仮想マシン",
    "Гость",
]
TITLE = "<b>Costs</b> & {{x}} of [[guests]]"
NOTICE = "Simulated data: nothing here was measured."

MARKDOWN_CELL = """md:## Method

A *paired* test with **Holm's** rule on `p_value < 0.05`, see [the source](https://example.org/a_b).
It costs $x_1 * y_2$ & more<sup>2</sup>. <script>alert(2)</script>

1. first
   - nested
2. second

| size | change |
|---|--:|
| a | -3.2 |

```
indented ~~~~ [[File:x.png]]
```

![A remote picture](https://example.org/remote.png)
"""

BLOCK_CELLS = [
    "md:# With blocks\n\nWhat this page is for.",
    """import vmperf
from vmperf.blocks import *
from vmperf.formats.images import use_drawing_style
loaded = vmperf.load(study)
rows = loaded.compare()
show(Text("Shown before the title."), Title(loaded.settings.title, "Of blocks"))
show(None, Answer([f"The overhead of {rows.level.iloc[0]} is {rows.overhead.iloc[0]:+.1f}%."]))""",
    """from matplotlib.figure import Figure
with use_drawing_style():
    figure = Figure(figsize=(8, 3), layout="constrained")
    figure.subplots().barh(list(rows.level), rows.overhead)
for name in ["../up", "UP", "仮想"]:
    show(Picture(name, "Bars for a|b]]", "All [1, 2]", figure))""",
    """changes = [f"{-change:.1f}% [-4.1, -2.0]" for change in rows.change]
cells = [[*pair, *["a wide cell"] * 8] for pair in zip(rows.level, changes)]
Table("Changes", ["level", "change", *"abcdefgh"], cells, [False, *[True] * 9], ["A note."])""",
    MARKDOWN_CELL,
]

PANDAS_CELLS = [
    "md:# With *pandas*\n\nAs anyone would write it.",
    """import sys, warnings, vmperf, matplotlib.pyplot as plt
runs = vmperf.load(study).runs
print("confidence", repr(confidence), "label", repr(label), flush=True)
print("for stderr", sys.executable, file=sys.stderr)
warnings.warn("for programmers")
warnings.warn("One result was cut off.", vmperf.DataWarning)
print(set(runs.platform), object())""",
    "runs.groupby(['metric', 'platform'], observed=True)[['value']].agg(['min', 'max'])",
    "runs[['run', 'value']].head(2).style.format('{:.1f}')",
    """plt.semilogy(runs.value.to_numpy())
plt.xlabel("run")
plt.ylabel("seconds")
plt.title("Durations")""",
    """import numpy
figure, ax = plt.subplots(num="cloud")
ax.scatter(*numpy.random.default_rng(1).random((2, 20_000)))
figure""",
    """from IPython.display import HTML
HTML('<script src="https://example.org/chart.js"></script><img src="https://example.org/x.png">')""",
]


def write_sample_study(directory):
    builders.write_study(
        directory,
        levels=LABELS,
        title=TITLE,
        origin="simulated",
        notebooks=["blocks.ipynb", "own/plain {x}.ipynb"],
        parameters={"confidence": "0.90", "label": "3.10"},
    )
    builders.write_notebook(directory / "blocks.ipynb", *BLOCK_CELLS)
    declared = f'{builders.PARAMETERS}\nconfidence = 0.95\nlabel: str | None = "x=y"'
    builders.write_notebook(
        directory / "own" / "plain {x}.ipynb", *PANDAS_CELLS, parameters=declared
    )
    return directory
