"""What `kubevirt_vm` and `kubevirt_rs` share: the template that their guests start from."""
