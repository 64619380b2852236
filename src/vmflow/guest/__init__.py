"""SSH into a guest, for both platforms. Each of them only provides the way there."""
