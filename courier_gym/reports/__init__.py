"""The pages that `bench --report` and `fit` write."""
