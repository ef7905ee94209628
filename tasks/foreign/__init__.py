"""Running scikit-learn-style estimators, which may raise, hang or crash, in child processes."""
