BUDGETS = {"laptop": 1}
