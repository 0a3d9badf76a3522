([(identifier) (type_identifier) (field_identifier)] @macro (#match? @macro "TEST"))
