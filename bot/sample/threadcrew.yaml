resources:
  handbook: {documents: ./handbook}
  sales: {sql: ./data}
teams: ./teams
default_team: desk
