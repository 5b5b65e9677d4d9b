find_package(GTest REQUIRED)

tenon_add_subfolders()
