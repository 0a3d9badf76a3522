[(source_file) (declaration_list)] @items
