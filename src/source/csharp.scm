[(namespace_declaration) (file_scoped_namespace_declaration)] @namespace
[(class_declaration) (record_declaration) (struct_declaration) (interface_declaration)] @class
(method_declaration) @method
