# A sample of CherryBBCH72 and CherryBBCH81 (Apeinans, Sondors, Litavniece, Kodors, Zarembo and Feldmane; CC BY 4.0).
# Changes: 832 of the tiles are kept, split by photograph, and the two one-class sets are merged.
train: images/train
val: images/val
names:
  0: cherry_bbch72
  1: cherry_bbch81
