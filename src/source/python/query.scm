(class_definition) @class
(function_definition) @function
(import_from_statement) @import
[(if_statement) (try_statement)] @branch
((assignment left: (identifier) @assigned) (#match? @assigned "^test"))
