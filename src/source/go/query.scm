[(function_declaration) (method_declaration)] @function
(block) @block
[(short_var_declaration) (assignment_statement) (var_spec) (const_spec) (type_spec)] @declaration
(for_statement (range_clause)) @loop
((call_expression function: (selector_expression field: (field_identifier) @_name)) @run
  (#eq? @_name "Run"))
((call_expression function: [(identifier) @_name (selector_expression field: (field_identifier) @_name)]) @spec
  (#match? @_name "(Describe|Context|When|Table|Subtree|It|Specify|Measure|Entry|Suite)$"))
