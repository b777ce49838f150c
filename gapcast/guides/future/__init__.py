"""The guides of a forecast. Arrays here are line × step, in float32, where a line is one channel of one series."""
