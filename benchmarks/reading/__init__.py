"""How well a formula reader does on users' pictures: accuracy, confidence and export."""
