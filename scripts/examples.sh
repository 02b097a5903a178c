#!/usr/bin/env bash
# Installs floret, moves the installation, and builds and runs the examples against it from outside the checkout. Then
# checks ONNX exports with ONNX's checker and ONNX Runtime. All of its data is synthetic.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
"$floret_root/scripts/build.sh" all
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$floret_root/build" --prefix installed >/dev/null
mv installed moved
cp -r "$floret_root/apps/examples" .
cmake -S examples -B built --log-level=ERROR -DCMAKE_PREFIX_PATH="$work/moved" -DCMAKE_CXX_FLAGS="-Wall -Wextra -Wno-missing-field-initializers -Werror"
cmake --build built --parallel "$(nproc)"
if ldd built/robot | grep videoio; then
  echo "floret::floret must not link OpenCV's videoio" >&2 && exit 1
fi

floret=moved/bin/floret
$floret data synth --images 300 --out field
$floret data synth --rig demo --out row
built/custom_attention field custom
built/train_until field until 0.2 | tee epochs
grep -qE 'after [1-9] epochs' epochs

# A program's own modules work in every command, and floret itself names the one that it lacks.
echo '{"model": "yolov8n", "seeds": [0], "set": {"train.epochs": 2, "train.imgsz": 160},
  "ladder": [{"name": "own", "set": {"model.backbone_block": "separable", "loss.box": "diou"}}]}' >own.json
built/custom_cli sweep own.json --data field --out swept
built/custom_cli val --data field --weights swept/own-seed0/best.safetensors
built/custom_cli export --weights swept/own-seed0/best.safetensors --format onnx --out own.onnx
$floret info --weights swept/own-seed0/best.safetensors 2>refusal && exit 1
grep separable refusal

$floret train --data field --model "$floret_root/tests/support/conv_options_model.json" --imgsz 160 --epochs 1 --out grouped

# Both families with every module on.
for family in 8 5; do
  $floret train --data field --model "yolov${family}n" --recipe upstream --imgsz 160 --epochs "$((family == 8 ? 12 : 3))" --out "v$family" \
    --set optimiser.nominal_batch=16 --set train.val_every=12 --set model.p2=true --set model.upsample=dysample \
    --set model.backbone_block=c2f-ema --set model.attention=cbam
done
frames=(row/frames/*)
built/robot v8/best.safetensors demo "${frames[0]}" | tee targets
[[ -s targets ]]

# The same program without LibTorch.
cmake -S examples/edge -B built-edge --log-level=ERROR -DCMAKE_PREFIX_PATH="$work/moved" -DCMAKE_DISABLE_FIND_PACKAGE_Torch=ON
cmake --build built-edge
if ldd built-edge/robot moved/bin/floret-edge | grep libtorch; then
  echo "floret::edge must not link LibTorch" >&2 && exit 1
fi
built-edge/robot v8/best.safetensors demo "${frames[0]}" >edge-targets
diff <(cut -d : -f 1 targets) <(cut -d : -f 1 edge-targets)
moved/bin/floret-edge predict --weights swept/own-seed0/best.safetensors field/images/test 2>refusal && exit 1
grep separable refusal

python=$(floret_environment onnx python=3.12 onnx onnxruntime numpy pillow safetensors)/bin/python
images=(field/images/test/*)
"$python" "$floret_root/scripts/check_onnx.py" $floret "${images[0]}" v8/best.safetensors v5/best.safetensors \
  grouped/best.safetensors custom/best.onnx own.onnx
