# Model-labelled questions on the Chinook sample database (Luis Rocha, MIT), with reference SQL for SQLite.
# Odd ones are the half for tuning; even ones are held out.
- - How many customers are there?
  - SELECT count(*) FROM Customer
- - How many albums are there?
  - SELECT count(*) FROM Album
- - What is the total of all invoices?
  - SELECT sum(Total) FROM Invoice
- - What is the average invoice total?
  - SELECT avg(Total) FROM Invoice
- - How many customers live in Brazil?
  - SELECT count(*) FROM Customer WHERE Country = 'Brazil'
- - How many invoices were billed to Germany?
  - SELECT count(*) FROM Invoice WHERE BillingCountry = 'Germany'
- - Which three billing countries brought the most revenue, and how much?
  - SELECT BillingCountry, sum(Total) FROM Invoice GROUP BY 1 ORDER BY 2 DESC LIMIT 3
- - Which two countries have the most customers, and how many?
  - SELECT Country, count(*) FROM Customer GROUP BY 1 ORDER BY 2 DESC LIMIT 2
- - What was the revenue in 2023?
  - SELECT sum(Total) FROM Invoice WHERE InvoiceDate LIKE '2023%'
- - How many invoices were issued in 2024?
  - SELECT count(*) FROM Invoice WHERE InvoiceDate LIKE '2024%'
- - What is the name of the longest track?
  - SELECT Name FROM Track ORDER BY Milliseconds DESC LIMIT 1
- - What is the last name of the oldest employee?
  - SELECT LastName FROM Employee ORDER BY BirthDate LIMIT 1
- - How many tracks are in the Jazz genre?
  - SELECT count(*) FROM Track JOIN Genre g USING (GenreId) WHERE g.Name = 'Jazz'
- - How many albums does Iron Maiden have?
  - SELECT count(*) FROM Album JOIN Artist USING (ArtistId) WHERE Name = 'Iron Maiden'
- - Which artist has the most albums?
  - SELECT Name FROM Album JOIN Artist USING (ArtistId) GROUP BY 1 ORDER BY count(*) DESC LIMIT 1
- - Which genre has the most tracks?
  - SELECT g.Name FROM Track JOIN Genre g USING (GenreId) GROUP BY 1 ORDER BY count(*) DESC LIMIT 1
- - How many tracks have no composer?
  - SELECT count(*) FROM Track WHERE Composer IS NULL
- - How many customers have no company?
  - SELECT count(*) FROM Customer WHERE Company IS NULL
- - Give the number of invoices for each year.
  - SELECT CAST(substr(InvoiceDate, 1, 4) AS INT), count(*) FROM Invoice GROUP BY 1
- - Give the revenue for each year.
  - SELECT CAST(substr(InvoiceDate, 1, 4) AS INT), sum(Total) FROM Invoice GROUP BY 1
- - What is the last name of the customer who spent the most?
  - SELECT LastName FROM Invoice JOIN Customer USING (CustomerId) GROUP BY CustomerId ORDER BY sum(Total) DESC LIMIT 1
- - What is the last name of the employee who supports the most customers?
  - SELECT e.LastName FROM Customer JOIN Employee e ON EmployeeId = SupportRepId GROUP BY 1 ORDER BY count(*) DESC LIMIT 1
- - How many tracks are longer than ten minutes?
  - SELECT count(*) FROM Track WHERE Milliseconds > 600000
- - In how many different cities do customers live?
  - SELECT count(DISTINCT City) FROM Customer
- - How much revenue came from tracks in the Rock genre?
  - >-
    SELECT sum(l.UnitPrice * Quantity) FROM InvoiceLine l JOIN Track USING (TrackId)
    JOIN Genre g USING (GenreId) WHERE g.Name = 'Rock'
- - How many units of tracks in the Metal genre were sold?
  - >-
    SELECT sum(Quantity) FROM InvoiceLine JOIN Track USING (TrackId)
    JOIN Genre g USING (GenreId) WHERE g.Name = 'Metal'
- - How many artists have no album?
  - SELECT count(*) FROM Artist WHERE ArtistId NOT IN (SELECT ArtistId FROM Album)
- - How many tracks have never been sold?
  - SELECT count(*) FROM Track WHERE TrackId NOT IN (SELECT TrackId FROM InvoiceLine)
- - How many tracks are on the Grunge playlist?
  - SELECT count(*) FROM PlaylistTrack JOIN Playlist USING (PlaylistId) WHERE Name = 'Grunge'
- - Which artist earned the most revenue?
  - >-
    SELECT a.Name FROM InvoiceLine l JOIN Track USING (TrackId) JOIN Album USING (AlbumId)
    JOIN Artist a USING (ArtistId) GROUP BY 1 ORDER BY sum(l.UnitPrice * Quantity) DESC LIMIT 1
