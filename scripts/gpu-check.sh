#!/usr/bin/env bash
# Checks floret on a GPU and prints a table. It builds first if need be.
#   gpu-check.sh device             floret check-device, in each precision and at full size for the three models
#   gpu-check.sh tests              all tests, on both GPU paths; a skipped test is a failure
#   gpu-check.sh speed              training speed of the three models, by default and on the slower paths
#   gpu-check.sh accuracy [PATH]    100 epochs on cherry for each model and seed; PATH is a runtime.path, by default auto
#   gpu-check.sh field [PATH]       the field recipe with three seeds, as sweeps with one job and with three
#   gpu-check.sh inference          image to boxes for the three models, on both GPU paths
#   gpu-check.sh sanitize           the kernels' tests under compute-sanitizer
# FLORET_SHARED names the reference folder (default ../shared). If CMAKE_PREFIX_PATH is set, as on an offline host with
# PyTorch, the libraries come from there and nothing is installed.
# FLORET_DEVICE (default cuda) chooses the device, and FLORET_TRAIN_ARGS adds options to each training run.
set -euo pipefail
stage=${1:-}
[[ $stage =~ ^(device|tests|speed|accuracy|field|inference|sanitize)$ ]] || { sed -n '2,12s/^# //p' "$0" >&2 && exit 2; }
[[ -n ${CMAKE_PREFIX_PATH:-} && -z ${FLORET_PREFIX:-} ]] && export FLORET_VARIANT=${FLORET_VARIANT:-system}
FLORET_SHARED=$(realpath "${FLORET_SHARED:-$(dirname "$0")/../../shared}")
export FLORET_SHARED
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$floret_root"

device=${FLORET_DEVICE:-cuda}
read -r -a extra <<<"${FLORET_TRAIN_ARGS:-}"
cherry=$FLORET_SHARED/data/cherry
work=$(mktemp -d)
trap 'jobs -pr | xargs -r kill || true; rm -rf "$work"' EXIT

# train NAME OPTION...: leaves the summary in $work/NAME.json.
train() {
  local name=$1
  shift
  build/bin/floret train --device "$device" --out "$work/$name" --json "$@" "${extra[@]}" >"$work/$name.json" 2>"$work/$name.log" ||
    { tail -n 5 "$work/$name.log" >&2 && return 1; }
}

# figure NAME KEY: the first number under that key, which for the scores is the mean over classes.
figure() { grep -oE "\"$2\":[0-9.e+-]+" "$work/$1.json" | head -n 1 | cut -d: -f2 || echo nan; }

row() { printf '%-10s %-6s %10s %14s %13s\n' "$@"; }

check_device() {
  local status=0 precision model
  for precision in auto fp16; do
    build/bin/floret check-device --device "$device" --precision "$precision" || status=1
  done
  for model in yolov8n wed-yolo c-yolov5m; do
    build/bin/floret check-device --device "$device" --model "$model" --batch 16 --imgsz 640 || status=1
  done
  return "$status"
}

check_tests() {
  local status=0 outcome
  # The tests take any GPU that they find, so make sure that there is one.
  build/bin/floret val --device "$device" --data "$cherry" --weights "$FLORET_SHARED/data/weights/yolov8n-cherry.pt" --precision fp32
  OMP_NUM_THREADS=${OMP_NUM_THREADS:-2} ctest --preset release --parallel "$((($(nproc) + 1) / 2))" | tee "$work/tests.log" >&2 || status=1
  printf '%-8s %5s\n' outcome tests
  for outcome in Passed Failed Skipped Exception; do
    printf '%-8s %5d\n' "$outcome" "$(grep -cE "Test +#[0-9]+: .*[ *]${outcome}[ :]" "$work/tests.log")"
  done
  ! grep -q '\*\*\*Skipped' "$work/tests.log" && return "$status"
}

check_speed() {
  local status=0 model path copy
  # Five copies of the training split make 3,200 images, the size of the WED-YOLO paper's.
  mkdir -p "$work"/set/{images,labels}/train
  for kind in images labels; do
    for copy in 1 2 3 4 5; do cp -rs --no-preserve=mode "$cherry/$kind/train" "$work/set/$kind/train/$copy"; done
    ln -s "$cherry/$kind/val" "$work/set/$kind/val"
  done
  cp "$cherry/data.yaml" "$work/set"
  row model path images/s 'first step, s' 'peak GPU, MB'
  for model in yolov8n wed-yolo c-yolov5m; do
    for path in auto plain eager; do
      name=$model-$path
      if train "$name" --data "$work/set" --model "$model" --recipe upstream --epochs 3 --set "runtime.path=$path" --set train.val_every=3; then
        printf '%-10s %-6s %10.1f %14.1f %13.0f\n' "$model" "$path" "$(figure "$name" images_per_second)" \
          "$(figure "$name" first_step_seconds)" "$(figure "$name" peak_gpu_mb)"
        [[ $path != auto ]] || grep -q 'tuned path' "$work/$name/config.json" || { grep warning "$work/$name.log" >&2; status=1; }
      else
        row "$model" "$path" failed - - && status=1
      fi
    done
  done
  return "$status"
}

check_accuracy() {
  local status=0 run runs=(yolov8n:0 yolov8n:1 yolov8n:2 wed-yolo:0 c-yolov5m:0)
  build/bin/floret check-device --device "$device" >&2 || status=1 # or each run would start a check of its own
  # The runs share the GPU. Only the last epoch is scored, as the peers' was.
  for run in "${runs[@]}"; do
    train "$run" --data "$cherry" --model "${run%:*}" --recipe upstream --seed "${run#*:}" --set "runtime.path=$1" --set train.val_every=100 &
  done
  wait
  printf '%-10s %4s %6s %8s\n' model seed AP50 AP50-95
  for run in "${runs[@]}"; do
    [[ -s $work/$run.json ]] || status=1
    printf '%-10s %4s %6.3f %8.3f\n' "${run%:*}" "${run#*:}" "$(figure "$run" ap50)" "$(figure "$run" ap50_95)"
  done >"$work/table"
  awk '{ print } $1 == "yolov8n" { n++; a += $3; b += $4 } END { printf "%-10s %4s %6.3f %8.3f\n", "yolov8n", "mean", a / n, b / n }' "$work/table"
  return "$status"
}

check_field() {
  echo '{"model": "yolov8n", "recipe": "field", "rows": [{"name": "field"}]}' >"$work/field.json"
  for jobs in 1 3; do
    build/bin/floret sweep "$work/field.json" --data "$cherry" --device "$device" --set "runtime.path=$1" --jobs "$jobs" \
      --out "$work/jobs-$jobs" "${extra[@]}" 2>"$work/log" || { tail -n 5 "$work/log" >&2 && return 1; }
  done
}

check_inference() {
  local model path
  printf '%-10s %-6s %8s\n' model path ms
  for model in yolov8n wed-yolo c-yolov5m; do
    train "$model" --data "$cherry" --model "$model" --recipe field --epochs 10 --set train.val_every=10
    for path in tuned plain; do
      build/bin/floret bench predict --data "$cherry" --weights "$work/$model/best.safetensors" --device "$device" \
        --set "runtime.path=$path" --json >"$work/times.json"
      printf '%-10s %-6s %8.2f\n' "$model" "$path" "$(figure times image_to_boxes_ms)"
    done
  done
}

check_sanitize() {
  PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --error-exitcode 1 build/bin/test_networks --filenames-as-tags \
    '[#ops_test],[#detection_loss_test],[#loader_test],[#blocks_test],[#box_losses_test],[#gpu_backend_test]'
}

export LC_NUMERIC=C
scripts/build.sh "$([[ $stage =~ tests|sanitize ]] && echo all || echo floret_cli)"
"check_$stage" "${2:-auto}"
