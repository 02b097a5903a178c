# The safflower set of the MSDP-Net paper. Its images are not public: copy this file into the set's folder as data.yaml.
# 3,200 ZED 2 frames, with a box round each corolla that is at most 90% hidden, in images/SPLIT and labels/SPLIT.
#
# The paper augmented them to 6,400 and then split 7 : 2 : 1 (4,480, 1,280, 640), so copies of one frame can lie on both
# sides. Split the originals first:
#   floret data split frames --ratio 7:2:1 --out split
#   floret data augment split --recipe msdp-net --out safflower
train: images/train
val: images/val
test: images/test
names:  # the paper gives no numbers; this is the order in which it names them
  0: CH  # early flowering
  1: SH  # full bloom
  2: BH  # wilting
