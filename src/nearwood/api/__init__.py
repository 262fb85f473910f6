"""The Python interface: thin scikit-learn estimators over the models."""
