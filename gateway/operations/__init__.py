"""Everything that the doctor does beyond a diagnosis. Each operation exists once, and `Service` calls it."""
