#!/usr/bin/env bash
# Measure the host against a container, and write the raw files beside this script. Needs root.
# RUN_COUNT (default 6) is the runs per platform, and DURATION (default 2) the seconds per test.
set -euo pipefail
export LC_ALL=C
run_count=${RUN_COUNT:-6}
duration=${DURATION:-2}
script=$(realpath "$0")
output_directory=$(dirname "$script")

if [[ ${1:-} != --in-namespaces ]]; then
  # Mounts, interfaces and processes exist only in these namespaces, and end with them.
  work_directory=$(mktemp -d -p /var/tmp)
  trap 'rm -rf --one-file-system "$work_directory"' EXIT
  unshare --mount --net --uts --pid --fork --kill-child --mount-proc \
    bash "$script" --in-namespaces "$work_directory"
  exit
fi

trap 'exit 130' INT TERM # process 1 has no default signal actions
work_directory=$2
root=$work_directory/root
declare -A server_address=([host]=127.0.0.1 [container]=192.0.2.1)

wait_until() {
  for _ in {1..100}; do
    "$@" && return
    sleep 0.1
  done
  echo "Timed out waiting for: $*" >&2
  return 1
}

find_container_pid() { container_pid=$(pgrep --full --exact 'sleep infinity'); }
is_server_listening() { [[ $(ss --no-header --listening --tcp 'sport = 5201') ]]; }

run_in_host() { env --chdir="$work_directory/host" "$@"; }
run_in_container() {
  nsenter --target "$container_pid" --mount --net --pid --uts --ipc --root --wd "$@"
}

start_container() {
  mkdir "$work_directory"/{host,root,upper,overlay}
  mount -t overlay overlay \
    -o "lowerdir=/,upperdir=$work_directory/upper,workdir=$work_directory/overlay" "$root"
  mount --bind /dev "$root/dev"
  mkdir -p "$root/benchmark"
  unshare --mount --net --pid --uts --ipc --fork --root="$root" --wd=/benchmark --mount-proc \
    sleep infinity &
  wait_until find_container_pid
  run_in_container hostname container
  ip link add name veth0 type veth peer name eth0 netns "$container_pid"
  ip address add 192.0.2.1/24 dev veth0
  ip link set veth0 up
  run_in_container ip address add 192.0.2.2/24 dev eth0
  run_in_container ip link set eth0 up
}

measure_platform() {
  local platform=$1 name=run$2
  local directory=$output_directory/$platform command=("run_in_$platform" taskset --cpu-list 0)
  mkdir -p "$directory"/{fio,iperf3,sysbench}
  "${command[@]}" fio --output-format=json --filename=data.bin --size=64m --bs=4k --disk_util=0 \
    --time_based --runtime="$duration" \
    --name=direct-read --rw=randread --direct=1 \
    --name=direct-write --stonewall --rw=randwrite --direct=1 \
    --name=cached-read --stonewall --rw=randread --invalidate=0 --pre_read=1 \
    >"$directory/fio/$name.json" 2>&1
  "${command[@]}" iperf3 --client "${server_address[$platform]}" --time "$duration" --omit 1 \
    --interval 0 --json >"$directory/iperf3/$name.json" 2>&1
  {
    "${command[@]}" sysbench cpu --cpu-max-prime=20000 --time="$duration" --percentile=99 run
    "${command[@]}" sysbench memory --memory-block-size=64M --memory-total-size=0 \
      --time="$duration" --percentile=99 run
  } >"$directory/sysbench/$name.txt" 2>&1
}

hostname host
ip link set lo up
start_container
taskset --cpu-list 1 iperf3 --server >/dev/null 2>&1 &
wait_until is_server_listening
for platform in host container; do
  rm -rf "${output_directory:?}/$platform"
  "run_in_$platform" dd if=/dev/urandom of=data.bin bs=1M count=64 conv=fsync status=none
done

for ((run = 1; run <= run_count; run++)); do
  if ((run % 2)); then order=(host container); else order=(container host); fi
  for platform in "${order[@]}"; do
    echo "Run $run of $run_count: $platform"
    measure_platform "$platform" "$run"
  done
done
