"""Scores a model beside simple baselines, through the predictor that serves it."""
