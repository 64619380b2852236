"""Taking snapshots on a schedule, and removing those that their policy no longer keeps."""
