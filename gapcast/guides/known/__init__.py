"""The effect of known inputs, which is taken out of a series before any network sees it, and put back after."""
