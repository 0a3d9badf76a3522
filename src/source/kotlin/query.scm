(package_header) @package
(import) @import
[(class_declaration) (object_declaration) (companion_object)] @class
(function_declaration) @function
((call_expression . [(identifier) (navigation_expression)] @_name) @dynamic
  (#match? @_name "^(DynamicTest.)?dynamicTest$"))
