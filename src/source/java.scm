(package_declaration [(identifier) (scoped_identifier)]) @package
(import_declaration) @import
[(class_declaration) (interface_declaration) (record_declaration) (enum_declaration)] @class
(method_declaration) @method
((method_invocation name: (identifier) @_name) @dynamic (#any-of? @_name "dynamicTest" "named"))
((method_invocation name: (identifier) @_name) @stream (#eq? @_name "stream"))
(variable_declarator value: (lambda_expression)) @lambda
