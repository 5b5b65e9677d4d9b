tenon_add_subfolders()
