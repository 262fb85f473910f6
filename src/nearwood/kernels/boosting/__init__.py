"""The kernels of gradient boosting over binned columns."""
