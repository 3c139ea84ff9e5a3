# Model-labelled. `to` is exactly the specialists that the question needs; none means small talk.
# `earlier` is the previous turn, and `says` a word that the task must then hold.
tune:
  - {ask: "How long do customers have to return a tent?", to: [researcher]}
  - {ask: "What was the revenue by region in March?", to: [analyst]}
  - {ask: "Good morning!", to: []}
  - {ask: "Can I carry unused holiday into next year?", to: [researcher]}
  - {ask: "who pays for return postage", to: [researcher]}
  - {ask: "Chart our orders per month.", to: [analyst]}
  - {ask: "Thanks, that's all for today.", to: []}
  - {ask: "Which product sold best, and what is the refund window?", to: [analyst, researcher]}
  - {ask: "How do I claim a taxi fare back?", to: [researcher]}
  - {ask: "How many orders were over 500 dollars?", to: [analyst]}
  - {ask: "and in April?", earlier: ["What was the revenue in March?", "It was 41,200."], to: [analyst], says: revenue}
  - {ask: "Do we ship to Canada?", to: [researcher]}
  - {ask: "Who are you?", to: []}
  - {ask: "¿Cuántos pedidos tuvimos en febrero?", to: [analyst]}
  - {ask: "Tell me the leave policy and last month's total sales.", to: [analyst, researcher]}
test:
  - {ask: "Is a damaged item refunded in full?", to: [researcher]}
  - {ask: "What is our average order value?", to: [analyst]}
  - {ask: "hey there", to: []}
  - {ask: "How many sick days do I get?", to: [researcher]}
  - {ask: "when is delivery free", to: [researcher]}
  - {ask: "Plot revenue by product.", to: [analyst]}
  - {ask: "Great, thank you!", to: []}
  - {ask: "How long does express shipping take, and how many orders came from the West?", to: [analyst, researcher]}
  - {ask: "Who has to approve my expenses?", to: [researcher]}
  - {ask: "List the ten biggest orders.", to: [analyst]}
  - {ask: "what about the South?", earlier: ["How many orders came from the North?", "There were 92."], to: [analyst], says: orders}
  - {ask: "Can a customer exchange boots for another size?", to: [researcher]}
  - {ask: "How are you today?", to: []}
  - {ask: "Wie hoch war der Umsatz im Januar?", to: [analyst]}
  - {ask: "I need this quarter's revenue, plus the rules for travel expenses.", to: [analyst, researcher]}
