"""The rules of `CourierAllocation-v0`: one courier, and orders that wait in zones."""
