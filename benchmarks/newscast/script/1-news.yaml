- id: early-news
  title: Harbour News
  card: true
  ticker:
    - Library on Mill Street to open on Sundays from June
    - Lottery jackpot rises to £7.2 million
    - Night trains to Stennick cancelled after landslip
    - Author Miriam Cole wins the Beacon Prize
    - Bread prices up 6% in a year
  stories:
    - id: bridge
      half: dev
      topic: The Kingfisher Bridge closes for repairs after cracks are found
      headline: Kingfisher Bridge to close
      shots:
        - who: mara
          strap: true
          bed: music
          say: >-
            Good evening, and welcome to Harbour News. Our top story tonight. The Kingfisher Bridge
            is to close to all traffic, after engineers found cracks in two of its steel supports.
            It will shut on the 14th of March, and it isn't expected to reopen for eleven weeks.
            Tom Fenwick has been finding out what that means for drivers.
        - who: tom
          bed: noise
          play: footage/clips/cars_overhead.mp4@3
          say: >-
            Some 32,000 vehicles cross here every day. From next month, they'll all be sent through
            the village of Arden Cross, and that adds about 25 minutes to the trip. The damage was
            spotted by a drone, during a routine check in January. The repairs will cost
            £4.6 million, and half of that is coming from the government.
        - who: helen
          strap: true
          say: >-
            I know people are angry, and I'm sorry. But I will not gamble with anybody's life.
            I've asked for the ferry to be free until the work is done.
        - who: tom
          strap: true
          bed: noise
          say: >-
            Shopkeepers on the south bank aren't convinced. One florist told me she expects to lose
            a third of her customers. Cyclists, at least, can still get across, as long as they get
            off and push.
    - id: strike
      half: unseen
      topic: Workers at the Clearwell bottling plant vote to strike over night shifts and pay
      headline: Bottling plant strike
      shots:
        - who: mara
          say: >-
            Workers at the Clearwell bottling plant have voted to go on strike. Around 640 staff
            will walk out on the 3rd of April, in a row over plans to make night shifts compulsory.
            Priya Lawson reports from the factory gates.
        - who: priya
          bed: noise
          play: footage/clips/bottles.mp4@8
          say: >-
            This plant fills two million bottles a week, and it hasn't stood idle since 1987.
            Managers have offered a rise of 3%. The union wants 8%. Talks broke down on Monday
            night, after just forty minutes, and supermarkets are already warning that sparkling
            water could run short by Easter.
        - who: colin
          strap: true
          say: >-
            I've worked on that line for 26 years, and I've never seen morale so low. Nobody wants
            this. My members have children to put to bed. If the company drops the new rota, I'll
            call the whole thing off tomorrow.
        - who: priya
          strap: true
          bed: noise
          say: >-
            The firm's owner, Gordon Pike, wouldn't be interviewed. In a statement, he said that
            his door was always open. A retired judge has been asked to bring the two sides back
            together.
    - id: bees
      half: dev
      topic: Beehives are stolen from a farm at Westmere
      headline: Hives stolen overnight
      shots:
        - who: mara
          play: footage/clips/bee.mp4@0
          say: >-
            Police are hunting thieves who made off with 45 beehives from a farm near Westmere.
            They struck in the early hours of Sunday, and a neighbour saw a green lorry leaving with
            its lights off. Officers believe the gang knew what they were doing, because they took
            only the healthiest colonies.
        - who: victor
          strap: true
          bed: noise
          say: >-
            I came down at six, and there was nothing but squares of yellow grass. I just sat down
            and cried. My grandfather started those colonies in 1952. I wasn't insured, you see.
            I'm offering £2,000 to anyone who helps me get them back.
    - id: court
      half: unseen
      topic: A charity's former treasurer is jailed for theft
      headline: Treasurer jailed
      shots:
        - who: mara
          say: >-
            The former treasurer of a brass band has been jailed for three years, for stealing from
            its funds. Peter Hammond, who's 57, took £118,000 over a decade, and spent most of it on
            racing pigeons. He was caught when a cheque for new uniforms bounced. His wife was
            cleared of helping him. The judge, Susan Blake, called it a mean and patient betrayal.
            The band says it will still play at the summer fair, on borrowed instruments.
    - id: wind-farm
      half: dev
      topic: Councillors approve a wind farm off Marlow Bay
      headline: Wind farm approved
      shots:
        - who: mara
          say: >-
            Plans for a wind farm off Marlow Bay have been approved, by a single vote. Its 28
            turbines should be turning by 2031, and will power around 90,000 homes. Fishermen had
            fought the scheme, saying it would ruin their best crab grounds. They'll now share
            £1.5 million in compensation. The developer, North Star Energy, has also agreed to stop
            the blades at night in October, when geese are migrating.
    - id: parrot
      half: unseen
      topic: A pet cockatoo wakes a family during a house fire
      headline: Pet raises the alarm
      shots:
        - who: mara
          play: footage/clips/cockatoo.mp4@0
          say: >-
            And finally, meet Biscuit. He's being called a hero, after he woke a family of five when
            their kitchen caught fire. He did it by imitating the doorbell, over and over, until
            somebody came downstairs. Firefighters say the blaze was started by a faulty toaster,
            and that the smoke alarm had no battery in it. Nobody was hurt. The family are staying
            with relatives in Stennick, and Biscuit has been rewarded with a whole mango.
    - id: weather-coast
      half: dev
      topic: The weather forecast, with a storm on Thursday
      shots:
        - who: nina
          strap: true
          say: >-
            Hello there. Make the most of tomorrow, because it's the last dry day for a while. Any
            fog should lift by mid morning, and then it's sunshine for most of us.
        - who: nina
          card: [Tomorrow, Port Ellery 14°C, Westmere 11°C, Stennick 9°C, Arden Cross 12°C]
          say: >-
            Then on Thursday, Storm Bertha arrives from the west. We're expecting gusts of 70 miles
            an hour along the coast, so do tie down anything loose in the garden. It should all have
            blown through by Saturday, leaving a cold, bright weekend.
- id: break-1
  kind: adverts
  stories:
    - id: mattress
      half: dev
      topic: An advert for Cloudnine mattresses
      shots:
        - who: woman
          bed: music
          card: [Cloudnine Mattresses, Doubles from £349, Call 01632 960 114]
          say: >-
            Still counting sheep? The Cloudnine mattress is made with real wool, so you stay cool in
            summer and warm in winter. Try it at home for 100 nights. If you don't love it, we'll
            take it away for nothing. Cloudnine. Wake up wonderful.
    - id: insurance
      half: unseen
      topic: An advert for Badger car insurance
      shots:
        - who: man
          bed: music
          play: footage/clips/dashcam_highway.mp4@0
          say: >-
            The open road. Nothing like it, until something goes bang. With Badger car insurance,
            we'll have a mechanic at your side within the hour.
        - who: man
          bed: music
          card: [Badger Car Insurance, From £19 a month, Call 01632 960 552]
          say: Switch before the end of May, and we'll throw in a free dash camera. Badger. We dig you out.
