[(function_declaration) (method_declaration)] @function
(block) @block
[(short_var_declaration) (assignment_statement) (var_spec) (const_spec) (type_spec)] @declaration
(for_statement (range_clause)) @loop
((call_expression function: (selector_expression field: (field_identifier) @_name)) @run
  (#eq? @_name "Run"))
