success
sat ; comment
((|input0[0]| #x4b)
 (t1 (_ bv7 32)) (t2 #b01))
(error "a ( string")
