"""What expression would be without copy number: the atlas, and what was learned from real tumors."""
