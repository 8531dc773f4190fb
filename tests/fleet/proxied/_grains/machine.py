def machine():
    return {"of_the_machine": True}
