[(class) (module)] @class
(method) @method
(call) @call
