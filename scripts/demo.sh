#!/usr/bin/env bash
# Installs the dependencies and builds. Then renders a synthetic safflower field, trains YOLOv8n on it from scratch,
# scores it, draws its detections, and locates for an arm the flowers that it finds in stereo frames.
#   usage: demo.sh [NEW_FOLDER]     by default runs/demo, or runs/demo-2 and so on
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$root/runs/demo}
for ((n = 2; $# == 0; n++)); do
  [[ -e $out ]] || break
  out=$root/runs/demo-$n
done
"$root/scripts/build.sh"

floret() {
  printf '\n$ floret %s\n' "$*" >&2
  "$root/build/bin/floret" "$@"
}
weights=$out/run/best.safetensors

floret data synth --out "$out/field"
floret train --data "$out/field" --model yolov8n --recipe upstream --imgsz 160 --epochs 20 --out "$out/run" \
  --set optimiser.nominal_batch=16 --set augment.close_mosaic=5 --set train.val_every=5
scores=$(floret val --data "$out/field" --weights "$weights" --split test)
echo "$scores"
floret predict --weights "$weights" "$out/field/images/test" --out "$out/predictions" >/dev/null
floret data synth --rig demo --rows 3 --seed 1 --out "$out/row"
floret scan --rig demo --weights "$weights" --truth "$out/row/truth.json" --can "$out/can.log" --out "$out/scan" "$out/row/frames"

cat <<END

AP50 on the synthetic test images: $(awk '$1 == "all" { print $6 }' <<<"$scores"). Every figure above is synthetic, and says nothing of a real field.
Annotated pictures: $out/predictions/pictures
The arm's view:     $out/scan
END
