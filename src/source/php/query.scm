(namespace_definition) @namespace
(namespace_use_declaration) @import
[(class_declaration) (trait_declaration)] @class
(method_declaration) @method
(function_definition) @function
(assignment_expression right: (anonymous_function) @function)
((function_call_expression function: (_) @_name) @call
  (#match? @_name "^.?(it|test|describe|todo|arch)$"))
