"""Running on `distributed`: starting clusters safely, vetting workers, and surviving their loss."""
