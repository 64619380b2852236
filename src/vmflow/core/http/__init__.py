"""What the HTTP clients of both platforms share."""
