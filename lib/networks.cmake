# The folders that need LibTorch.
