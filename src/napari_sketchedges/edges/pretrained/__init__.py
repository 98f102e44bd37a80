"""A frozen, pretrained network as one more source of descriptors for the booster."""
