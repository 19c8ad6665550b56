"""`airhockey bench`: each figure beside its rival, measured in the same run."""
