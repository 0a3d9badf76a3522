(call_expression) @call

(function_declaration) @function
(method_definition) @function
(variable_declarator value: [(arrow_function) (function_expression)] @function)
(assignment_expression right: [(arrow_function) (function_expression)] @function)
(export_statement value: [(arrow_function) (function_expression)] @function)
