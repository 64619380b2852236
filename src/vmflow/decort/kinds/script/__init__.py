"""`guest_script` on DECORT."""
