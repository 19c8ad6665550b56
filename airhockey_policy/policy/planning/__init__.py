"""The planned attack: cushion the puck, bring it to where the arm is strong, and bank it."""
