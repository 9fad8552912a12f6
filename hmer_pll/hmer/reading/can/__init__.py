"""Reading with CAN and DWAP: beam search, rescoring and test-time augmentation."""
