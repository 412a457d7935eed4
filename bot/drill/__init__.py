"""`vetodesk drill`: the smallest real trade that tries every kind of order that the desk sends."""
