(namespace_definition) @namespace
(namespace_use_declaration) @import
[(class_declaration) (trait_declaration)] @class
(method_declaration) @method
