- id: late-news
  title: The Late Bulletin
  card: true
  ticker:
    - Airport to add flights to Madrid in October
    - Unemployment falls to 3.9%
    - Lido shut for a week after pump failure
    - Sculptor Henry Vale dies aged 91
    - Petrol down 4p a litre
  stories:
    - id: hospital
      half: unseen
      topic: Westmere Hospital opens a children's wing, and its director is interviewed
      headline: New wing for children
      shots:
        - who: owen
          strap: true
          bed: music
          say: >-
            A new children's wing has opened at Westmere Hospital, two years later than planned. It
            has 58 beds, and it was paid for largely by a gift from a retired bus driver, Albert
            Finch, who won the lottery. The hospital's director joins me now. Why did it take so
            long?
        - who: ruth
          strap: true
          say: >-
            Well, we dug up a Roman bath house, right where the lifts were meant to go. So everything
            stopped. But I think it's been worth the wait. Until now, our sickest children had to
            travel ninety miles for treatment.
        - {who: owen, say: "And have you got the staff to run it?"}
        - who: ruth
          say: >-
            Honestly, not yet. I'm still short of 17 nurses, so the top floor stays shut until
            November. They simply can't afford the rents round here. And I'd like to see parking
            charges scrapped, frankly. I think they're a tax on being ill.
    - id: school
      half: dev
      topic: A school bans smartphones and reports better results
      headline: A year without phones
      shots:
        - who: owen
          say: >-
            A school that banned smartphones a year ago says the results have been remarkable.
            Pupils at Beacon Hill Academy hand them in at the gate, and get them back at half past
            three. Here's Priya Lawson.
        - who: priya
          bed: noise
          say: >-
            The first thing you notice is the noise. Children are actually talking to each other.
            Reports of bullying have dropped by 60%, and the chess club has a waiting list. The head
            teacher, Simon Archer, says he got the idea from his own daughter. Not everyone's happy,
            though. Some parents worry they can't reach their children in an emergency. Even so,
            four more schools will copy the scheme in the autumn.
    - id: tunnel
      half: unseen
      topic: The Stennick tunnel reopens early after a flood
      headline: Tunnel reopens
      shots:
        - who: owen
          say: >-
            Better news for drivers. The Stennick tunnel has reopened, nine days ahead of schedule.
            It had been shut since a water main burst in December, leaving it flooded to the roof.
            The clean up cost £800,000, and the water company is footing the bill. But there's a
            sting in the tail. From July, the toll for cars goes up from £2 to £3. Motorbikes will
            still go free.
    - id: chocolate
      half: dev
      topic: The chocolate maker Bramley's is sold to a Swiss firm
      headline: Chocolate maker sold
      shots:
        - who: owen
          say: >-
            In business, the chocolate maker Bramley's has been sold to a Swiss rival, for
            £62 million. The family had run it for five generations, but said the soaring price of
            cocoa left them no choice. The new owners have promised that the recipe won't change.
            They haven't made the same promise about jobs, and the warehouse at Arden Cross will
            close by Christmas. Shares jumped 12% on the news.
    - id: football
      half: dev
      topic: Ellery Rovers beat Stennick Town to reach the cup final
      shots:
        - who: leo
          strap: true
          say: >-
            Sport now, and Ellery Rovers are through to the cup final, for the first time in 31
            years. They came from behind to beat Stennick Town, three two. The winner was headed in
            by the teenager, Jamie Cross, deep into stoppage time. Stennick had played the second
            half with ten men, after their goalkeeper was sent off for handling outside the box.
        - who: grace
          strap: true
          bed: noise
          say: >-
            I've lost my voice, I think. I told them at half time to stop being so polite. As for the
            referee, I thought he was very brave. And no, I'm not leaving. I've just signed for
            another two seasons.
        - who: leo
          card: [League table, Westmere United 58, Ellery Rovers 54, Arden Athletic 47, Stennick Town 41]
          say: The final is on the 20th of May. And here's how things stand in the league.
    - id: marathon
      half: unseen
      topic: Iris Bell wins the coastal marathon in a record time
      shots:
        - who: leo
          say: >-
            The coastal marathon has been won by a local postwoman, running the distance for only
            the second time. She took four minutes off the course record, despite losing a shoe on
            the beach. The favourite, Karen Shaw, pulled out at mile nineteen with a sore knee.
        - who: iris
          strap: true
          bed: noise
          say: >-
            I can't believe it. I do all my training before breakfast. I'm giving the prize money to
            the lifeboat crew, because they saved my brother.
        - who: leo
          card: [Coastal marathon, "Iris Bell 2:31:08", "Dana Wolfe 2:34:50", "Lucy Grant 2:39:12"]
          say: Nearly 5,000 runners finished, and the oldest of them was 83.
    - id: super-bowl
      half: dev
      topic: The Broncos' road to Super Bowl 50, and Peyton Manning's records
      headline: From the sports archive
      shots:
        - {who: sam, bed: noise, passage: Super_Bowl_50/1}
        - {who: sam, passage: Super_Bowl_50/2}
    - id: weather-hills
      half: unseen
      topic: The overnight forecast, with frost and snow on the hills
      shots:
        - who: nina
          card: [Tonight's lows, High Moor -6°C, Marlow Bay 2°C, Sunrise 6:48]
          say: >-
            A quick look at tonight. Under clear skies, there'll be a sharp frost inland, so allow a
            few extra minutes to scrape the car. Up on the hills, we could see ten centimetres of
            snow, and the road over Raven Pass has been shut as a precaution. If you're out late,
            look north. There's a fair chance of seeing the northern lights.
        - {who: owen, bed: music, say: "That's all from us. We're back at six tomorrow morning. Good night."}
