# The safflower set of the WED-YOLO paper. Its images are not public: copy this file into the set's folder as data.yaml.
# 1,126 photographs with YOLO labels, each box round a flower's filaments, in images/SPLIT and labels/SPLIT.
#
# The paper augmented them to 3,940 and then split 8 : 1 : 1 (3,152, 394, 394), so copies of one photograph can lie on
# both sides. Split the originals first:
#   floret data split photographs --ratio 8:1:1 --out split
#   floret data augment split --recipe wed-yolo --out safflower
#
# Its Table 1 sorts the photographs by weather (sunny, overcast, cloudy) and distance (close is 0.4 to 0.7 m, far is
# 0.7 to 1 m). With those in a table headed image,weather,distance, `floret val --tags` scores each group.
train: images/train
val: images/val
test: images/test
names:  # the paper gives no numbers; this is the order in which it names them
  0: Opening_period
  1: Flower_shedding_period
