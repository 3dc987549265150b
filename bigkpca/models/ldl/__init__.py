"""Linear discriminative learning (Baayen, Chuang, Shafaei-Bajestan and Blevins 2019), and its kernel form."""
